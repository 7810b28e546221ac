"""One module for each family of the API, with its SCENARIOS, CASES and EXAMPLES."""
