"""Requests in, journalled results out, for systems and graders alike."""
