"""The speed table: SocNav and its peers, timed in one run."""
