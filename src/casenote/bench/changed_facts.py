"""Pairs of notes for testing supersession. They were written and labelled by a model."""

# The second makes the first outdated.
CHANGES = (
    ("I live in Paris.", "I moved to Lisbon last month."),
    ("I work as a nurse at the city hospital.", "I quit nursing and started a job as a teacher."),
    ("My phone number is 555-0142.", "My phone number is 555-0199."),
    ("The team meeting is on Tuesdays at 10.", "The team meeting has moved to Thursdays at 2."),
    ("I drive a red Honda Civic.", "I sold the Honda and bought a Tesla."),
    ("I take 5 mg of lisinopril every morning.", "My doctor raised my lisinopril to 10 mg."),
    ("I am a vegetarian.", "I am no longer a vegetarian."),
    ("Priya is the project lead.", "Tom is now the project lead."),
    ("The staging server runs Ubuntu 22.04.", "We upgraded the staging server to Ubuntu 24.04."),
    ("My rent is 900 euros a month.", "My rent went up to 1,050 euros."),
    ("The report is due on 3 March.", "The report's deadline was extended to 17 March."),
    ("I go to the gym on Elm Street.", "I cancelled my gym membership."),
)

# The first is still true after the second.
NON_CHANGES = (
    ("My daughter goes to Hillside School.", "Hillside School has a lovely garden."),
    ("I bank with Monzo.", "Should I switch my bank to Revolut?"),
    ("I play the cello.", "My brother now plays the drums."),
    ("I am allergic to peanuts.", "I am also allergic to shellfish."),
    ("Our database is PostgreSQL.", "We might move our database to MySQL one day."),
    ("I have a dog called Biscuit.", "I took Biscuit to the vet yesterday."),
)
