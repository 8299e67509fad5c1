// ChatML with <tool_call> tags, for each server. The smallest models were not trained to call tools, so the prompt
// opens with examples. The call itself is the model's own output, parsed by the server.

const example = (file, content) => `<|im_start|>user
Run: cat ${file}<|im_end|>
<|im_start|>assistant
<tool_call>{"name":"bash","arguments":{"command":"cat ${file}"}}</tool_call><|im_end|>
<|im_start|>user
<tool_response>
${content}
[exit code 0]
</tool_response><|im_end|>
<|im_start|>assistant
It printed ${content}.<|im_end|>
`;

const examples = example('pet.txt', 'rabbit') + example('city.txt', 'Lisbon') + example('food.txt', 'bread');

export const jinjaTemplate = `<|im_start|>system
{{ messages[0].content if messages[0].role == 'system' }}
{%- for tool in tools or [] %}{{ '\\n' }}Tool: {{ tool.function.name }}{% endfor %}<|im_end|>
${examples}{% for message in messages if message.role != 'system' -%}
<|im_start|>{{ 'assistant' if message.role == 'assistant' else 'user' }}
{% if message.role == 'tool' %}<tool_response>
{{ message.content }}
</tool_response>{% else %}{{ message.content or '' }}{% endif %}
{%- for call in message.tool_calls or [] %}<tool_call>{"name":"{{ call.function.name }}","arguments":{{ call.function.arguments | tojson }}}</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}`;

export const goTemplate = `<|im_start|>system
{{ .System }}{{ range .Tools }}
Tool: {{ .Function.Name }}{{ end }}<|im_end|>
${examples}{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ if eq .Role "assistant" }}assistant{{ else }}user{{ end }}
{{ if eq .Role "tool" }}<tool_response>
{{ .Content }}
</tool_response>{{ else }}{{ .Content }}{{ end }}{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>{"name":"{{ .Function.Name }}","arguments":{{ .Function.Arguments }}}</tool_call>{{ end }}{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
`;
