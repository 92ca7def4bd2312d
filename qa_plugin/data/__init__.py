"""Readers, tokenizers and batches."""
