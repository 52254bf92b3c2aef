# shellcheck shell=bash
# The system's Firefox, for the tests of the HTML page.
# debian: firefox-esr
require "${KP_TEST_FIREFOX:-firefox-esr}"
