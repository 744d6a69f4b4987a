"""Drawing for RViz: a MarkerArray builder, and the shapes of people and furniture."""
