"""The other libraries, each called in its fastest way and imported only when it runs."""
