# The Dockerfile's image, built with buildah and run. It is too slow for CI, and needs root.

EXTRA_DIST += tests/long/container/story.py

.PHONY: test-container
test-container:
	$(PYTHON) -B $(top_srcdir)/tests/long/container/story.py $(top_srcdir)
