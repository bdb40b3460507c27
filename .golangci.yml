version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The tests of the binary take their fixture's names as their own.
      - {path: '^internal/(endtoend|release|lakehouse|manual|streams)/', text: '^dot-imports'}
formatters:
  enable: [gofmt]
