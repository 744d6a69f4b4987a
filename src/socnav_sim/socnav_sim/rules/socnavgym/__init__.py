"""The worlds and the crowd of SocNavGym 0.1.0, with the oddities that define that benchmark."""
