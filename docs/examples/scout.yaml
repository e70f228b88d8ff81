# pleach run -C your-project docs/examples/scout.yaml
name: scout
description: Two reviewers read a scout's notes side by side, and a person signs off their synthesis.
goal: Review the project
access: read-only
nodes:
  - id: scout
    task: Find the riskiest part of this project, and report it with the relevant code.
  - id: correctness
    type: agent
    needs: [scout]
    prompt: List the ways in which that code could give a wrong result.
    output_schema: { findings: "list[str]" }
  - id: security
    type: agent
    needs: [scout]
    prompt: List the ways in which that code could be misused.
    output_schema: { findings: "list[str]" }
  - { id: both, type: merge, needs: [correctness, security] }
  - id: synthesis
    type: agent
    needs: [both]
    prompt: |
      Rank these findings, and drop those that repeat another.
      <correctness.findings>
      <security.findings>
  - id: sign_off
    type: human
    needs: [synthesis]
    prompt: Accept this review?
    payload: <synthesis.text>
    choices: [accept, reject]
edges:
  - { from: sign_off, to: abort, when: "sign_off.choice == 'reject'" }
