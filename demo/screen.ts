import picocolors from 'picocolors';

export const colors = picocolors.createColors(process.stdout.isTTY === true && !process.env.NO_COLOR);

export function print(...lines: string[]): void {
  for (const line of lines) console.log(line);
}

export function heading(text: string): void {
  print('', colors.bold(text));
}

/** Prints a line under a heading. */
export function detail(text: string): void {
  print(`   ${text}`);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
