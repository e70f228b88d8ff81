# pleach secret set chat_hook
# pleach run docs/examples/approval.yaml "Version 2 is out"
name: approval
description: Posts a message to a chat, once a person has agreed.
nodes:
  - id: sign_off
    type: human
    prompt: Post this?
    payload: <input.text>
    choices: [post, drop]
  - id: post
    type: api
    method: POST
    url: secret://chat_hook
    json_body: { text: <input.text> }
    retry: { retry_on: [429] }
edges:
  - { from: sign_off, to: post, when: "sign_off.choice == 'post'" }
  - { from: sign_off, to: abort, when: "sign_off.choice == 'drop'" }
