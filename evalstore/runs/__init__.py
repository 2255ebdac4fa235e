"""Stage two: outputs are recorded, imported or amended, and sealed as runs."""
