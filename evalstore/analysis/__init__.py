"""The answers to users' questions, as frozen values that any renderer can show."""
