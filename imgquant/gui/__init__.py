"""The page in the browser: a second front end over the jobs and the library."""
