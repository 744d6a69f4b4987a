"""The suites of `socnav bench`, which time SocNav and other simulators ("peers") in one run."""
