"""What judges and people do with runs: judging, comparing, reviewing, agreeing and feeding back."""
