// Runs in a worker: a large page takes seconds.
import { MIMEType } from 'node:util';
import { isProbablyReaderable, Readability } from '@mozilla/readability';
import sniffEncoding from 'html-encoding-sniffer';
import { parseHTML } from 'linkedom';
import { NodeHtmlMarkdown } from 'node-html-markdown';
import { AgtError, attempt } from '../../../base/errors.ts';

const isText = /^text\/|[/+](json|xml|yaml|toml|javascript|x-sh)$/;

/** A web page's article as Markdown, or any other text as it is. */
export function pageText(bytes: Uint8Array, contentType: string, url: string): string {
  const { essence, params } = attempt(() => new MIMEType(contentType)) ?? new MIMEType('text/plain');
  if (!isText.test(essence)) throw new AgtError(`${url} is ${essence}, not text. Download it with a command.`);
  const options = { transportLayerEncodingLabel: params.get('charset') ?? undefined, defaultEncoding: 'utf-8' };
  const text = new TextDecoder(sniffEncoding(bytes, options)).decode(bytes);
  return essence.includes('html') ? markdownOf(text, url) : text;
}

function markdownOf(html: string, url: string): string {
  const { document } = parseHTML(html);
  for (const element of Array.from(document.querySelectorAll('script, style, svg, template, img[src^="data:"]')))
    element.remove();
  for (const [tag, attribute] of [
    ['a', 'href'],
    ['img', 'src'],
  ] as const) {
    for (const element of Array.from(document.querySelectorAll(`${tag}[${attribute}]`))) {
      element.setAttribute(attribute, attempt(() => new URL(element.getAttribute(attribute) ?? '', url).href) ?? '');
    }
  }
  const title = document.querySelector('title')?.textContent.trim();
  // An index or a reference page has no article, and Readability would drop its links.
  const whole = document.toString();
  const article =
    isProbablyReaderable(document) && attempt(() => new Readability(document, { keepClasses: true }).parse()?.content);
  const markdown = NodeHtmlMarkdown.translate(article || whole.replace(/^<!doctype[^>]*>/i, ''), { ignore: ['title'] });
  return title && !markdown.startsWith('# ') ? `# ${title}\n\n${markdown}` : markdown;
}
