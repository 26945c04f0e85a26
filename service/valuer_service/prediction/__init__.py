"""From a request's body to its answer, in this process or in a second one."""
