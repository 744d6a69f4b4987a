"""One Gymnasium, one vector and one PettingZoo environment, each over any `Task`."""
