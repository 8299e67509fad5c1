import { type Input, pressed } from '../tty/input.ts';

/** A field for a password or a key. It shows that something was typed, but neither what nor how much. */
export class SecretField {
  value = '';

  get shown(): string {
    return this.value ? '••••••••' : '';
  }

  /** False for input that is not text or a way to erase it. */
  handle(input: Input): boolean {
    if (input.type === 'paste') this.value += input.text.replace(/[\x00-\x1f\x7f]/g, '');
    else if (pressed(input, 'backspace')) this.value = [...this.value].slice(0, -1).join('');
    else if (pressed(input, 'ctrl+u', 'ctrl+w') || (this.value && pressed(input, 'ctrl+c'))) this.value = '';
    else if (input.type === 'key' && !/[\x00-\x1f]/.test(input.data)) this.value += input.data;
    else return false;
    return true;
  }
}
