"""Scripts that time a peer, each in that peer's own interpreter. They import nothing of ours.

A script prints a JSON list of [peer, work, rate], or exits with status 3 if its peer is absent.
"""
