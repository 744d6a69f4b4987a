"""What every SocNav node runs on: start-up, the executor, QoS and discovery."""
