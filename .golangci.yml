version: "2"
run:
  timeout: 8m
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      # A failed write to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # Imports run one way: skills, tracing <- wire <- bus <- worker, router <- app <- cli.
      rules:
        leaves:
          files: ["**/skills/*.go", "**/tracing/*.go", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: these packages know nothing of NATS}
            - {pkg: github.com/skillbus/skillbus/internal/wire, desc: wire imports them}
        light:
          files: ["**/bus/*.go", "**/worker/**", "**/internal/wire/*.go", "!$test"]
          deny:
            - {pkg: github.com/nats-io/nats-server, desc: a caller or worker compiles no broker}
            - {pkg: github.com/sashabaranov/go-openai, desc: a caller or worker compiles no model code}
            - {pkg: google.golang.org/grpc, desc: a caller or worker compiles no gRPC}
            - {pkg: github.com/skillbus/skillbus/router, desc: a caller or worker compiles no router}
            - {pkg: github.com/skillbus/skillbus/internal/broker, desc: a caller or worker compiles no broker}
            - {pkg: github.com/skillbus/skillbus/internal/encoder, desc: a caller or worker compiles no model code}
        router:
          files: ["**/router/**", "!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/skillbus/skillbus/worker, desc: routers and workers meet only on the wire}
            - {pkg: github.com/skillbus/skillbus/internal/broker, desc: a router runs on any broker}
        doors:
          files: ["**/internal/gateway/*.go", "**/internal/console/*.go", "!$test"]
          deny:
            - {pkg: github.com/skillbus/skillbus/router, desc: the gateway reaches a bus only through bus.Client}
            - {pkg: github.com/nats-io/nats.go/jetstream, desc: the gateway reaches a bus only through bus.Client}
        pure:
          files: ["**/router/machine/*.go", "**/router/policy/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/nats-io, desc: the machine and the policy do no I/O}
            - {pkg: os, desc: the machine and the policy do no I/O}
            - {pkg: net, desc: the machine and the policy do no I/O}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
