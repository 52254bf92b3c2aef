# shellcheck shell=bash
# Puppeteer, which drives the system's browsers: tests/page/. Later versions need Node.js 22.
command -v npm || fail "the tests of the HTML page need Node.js 20 with npm"
npm install --prefix . --no-audit --no-fund --save-exact puppeteer-core@24.43.1
