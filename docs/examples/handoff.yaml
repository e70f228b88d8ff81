# pleach run docs/examples/handoff.yaml "I was charged twice"
name: handoff
description: A front desk answers, or passes the conversation to a specialist.
nodes:
  - id: desk
    type: agent
    system: You are the front desk. Answer simple questions, and hand the others off.
    prompt: <input.text>
    handoffs: [billing, support]
  - id: billing
    type: agent
    prompt: "Settle this question about a payment. The desk's reason: <state.handoff.reason>"
  - id: support
    type: agent
    prompt: "Solve this technical problem. The desk's reason: <state.handoff.reason>"
