"""Break throwaway stores on purpose, and check that nothing acknowledged is lost."""
