# shellcheck shell=bash
# The system's Chromium, for the tests of the HTML page.
# debian: chromium
require "${KP_TEST_CHROMIUM:-chromium}"
