"""The release number, which also marks the macros that we store."""

VERSION = "0.2.0"
