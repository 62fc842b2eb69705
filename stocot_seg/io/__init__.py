"""Files to arrays that carry their geometry, and back."""
