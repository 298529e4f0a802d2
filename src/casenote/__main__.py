from casenote.cli import main

main()
