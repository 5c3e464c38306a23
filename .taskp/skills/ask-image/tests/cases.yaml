- name: sends the image with the question
  inputs: {image: dot.gif, question: "Which colour is it?"}
  setup: base64 --decode >dot.gif <<<R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==
  model: [White.]
  expect:
    prompt: ["Which colour is it?", "[image_url "]
    stdout: White.

- name: refuses a missing image
  inputs: {image: missing.png}
  expect:
    error: missing.png
