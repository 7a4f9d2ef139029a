version: "2"
run:
  build-tags: [lab, interop]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [modernize], text: stringsbuilder} # A test's few lines read better with +=.
      - {path: (charm/saved|spelling/spelling)_test\.go, linters: [misspell]} # Slips are what they test.
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
