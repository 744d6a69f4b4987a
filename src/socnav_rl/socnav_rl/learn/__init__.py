"""Trainers, their networks, and export. Only this package imports torch."""
