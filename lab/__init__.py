"""Throwaway servers, generated data and an independent check, shared by the demo, tests and benchmark."""
