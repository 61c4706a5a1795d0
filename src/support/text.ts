/** The longest start of a text that fits in a number of UTF-8 bytes. No character is cut in half. */
export function truncateBytes(text: string, max: number): string {
  if (Buffer.byteLength(text) <= max) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, max)));
  return text.slice(0, read);
}
