services:
  main:
    network_mode: none
    pull_policy: never
    # The scripted model: one command, and then an answer.
    command:
      - node
      - -e
      - |
        require('http').createServer(async (request, response) => {
          const isAnswered = (await request.toArray()).join('').includes('"role":"tool"');
          const call = { index: 0, id: 'a', function: { name: 'bash', arguments: '{"command":"echo 42 >/tmp/answer"}' } };
          const delta = isAnswered ? { content: 'Written.' } : { tool_calls: [call] };
          const chunk = { choices: [{ delta, finish_reason: 'stop' }], usage: { prompt_tokens: 100, completion_tokens: 10 } };
          response.writeHead(200, { 'content-type': 'text/event-stream' }).end('data: ' + JSON.stringify(chunk) + '\n\n');
        }).listen(8000, '127.0.0.1');
