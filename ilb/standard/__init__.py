"""The standard suites, and the score that ranks a method on them. docs/standard.md describes both."""
