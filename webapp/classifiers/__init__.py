"""Real or bogus: trained models, the cuts that they make, and what those cuts lose."""
