"""The page on which a person reviews diagnoses, or labels the photos that `suggest` lists."""
