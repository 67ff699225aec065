"""OpenTelemetry traces of conversations. Its libraries are imported only once there is somewhere to send them."""
