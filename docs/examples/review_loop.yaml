# pleach run docs/examples/review_loop.yaml "a tool that prunes hedges"
name: review_loop
description: Drafts a tagline until a critic passes it.
state:
  tagline: { type: str, default: "" }
  feedback: { type: str, default: "" }
nodes:
  - id: draft
    type: agent
    prompt: |
      Write one tagline for: <input.text>
      Your last one, if any: <state.tagline>
      What was wrong with it: <state.feedback>
    updates: { tagline: <self.text> }
    max_iterations: 3
  - id: judge
    type: critic
    needs: [draft]
    artifact: <state.tagline>
    criteria: [It has at most eight words, It says what the product does]
    min_score: 0.8
    on_pass: end
    on_fail: draft
    feedback_channel: feedback
