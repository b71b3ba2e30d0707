"""The model behind the method `smooth`. docs/smooth.md describes it."""
