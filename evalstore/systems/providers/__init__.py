"""The providers of models, and the formats that they speak."""
