name: "CHARM_NAME"
summary: Greets the applications that it is related to
description: |
  A charm to start from. It installs nothing, so it is safe to run on the local cloud.
provides:
  greeting:
    interface: greeting
requires:
  greeter:
    interface: greeting
    optional: true
