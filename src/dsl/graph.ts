import { rejectFaults } from './check-declaration.js';
import type { Declaration, Step, Syncers } from './syncer.js';

/**
 * Puts syncers in their running order: as declared, each after its needs. A need that is not listed joins under the
 * name by which it is needed.
 */
export function orderSteps(subject: string, ownerKind: string, syncers: Syncers): Step[] {
  const reject = (key: string, message: string): void => rejectFaults(subject, [{ path: ['syncers', key], message }]);
  const keys = new Map<Declaration, string>();
  for (const [key, declaration] of Object.entries(syncers)) {
    if (keys.has(declaration)) reject(key, `is the same syncer as "${keys.get(declaration)}"`);
    keys.set(declaration, key);
  }

  const keyOf = (declaration: Declaration, name: string, neededBy: string): string => {
    const taken = [...keys.values()].includes(name);
    if (!keys.has(declaration)) keys.set(declaration, taken ? `${neededBy}.${name}` : name);
    return keys.get(declaration) ?? name;
  };

  const steps = new Map<Declaration, Step>();
  const visit = (declaration: Declaration, key: string, trail: readonly string[]): Step => {
    const done = steps.get(declaration);
    if (done) return done;
    if (trail.includes(key))
      reject(key, `needs form a cycle: ${[...trail.slice(trail.indexOf(key)), key].join(' → ')}`);
    if (declaration.owner !== ownerKind) reject(key, `was declared for ${declaration.owner}, not for ${ownerKind}`);

    const needed = Object.entries(declaration.needs ?? {}).map(([name, need]) => ({
      name,
      need,
      key: keyOf(need, name, key),
    }));
    const position = [...keys.values()];
    needed.sort((a, b) => position.indexOf(a.key) - position.indexOf(b.key));
    const needs = new Map(needed.map((entry) => [entry.name, visit(entry.need, entry.key, [...trail, key])]));
    const step = { key, declaration, needs };
    steps.set(declaration, step);
    return step;
  };
  for (const [key, declaration] of Object.entries(syncers)) visit(declaration, key, []);
  return [...steps.values()];
}

/** Whether `step` needs `other`, directly or through further steps. */
export function dependsOn(step: Step, other: Step, seen = new Set<Step>()): boolean {
  if (seen.has(step)) return false;
  seen.add(step);
  return [...step.needs.values()].some((need) => need === other || dependsOn(need, other, seen));
}
