"""`rbtext audit-encoder` and `rbtext debias-encoder`: bias in sentence encoders and rerankers."""
