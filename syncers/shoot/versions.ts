import semver, { type SemVer } from 'semver';
import type { CloudProfile } from '../../schemas/gardener-cloud-profile.js';
import type { ShootDraft } from '../../schemas/gardener-shoot.js';

interface Offer {
  readonly version: string;
  readonly expirationDate?: string;
}

/** Moves a Shoot to the versions that are due. Returns what went wrong; one update's failure does not stop the other. */
export function updateVersions(shoot: ShootDraft, profile: CloudProfile, now: number): string[] {
  return [updateMachineImages, updateKubernetes].flatMap((update) => {
    try {
      update(shoot, profile, now);
      return [];
    } catch (error) {
      return [error instanceof Error ? error.message : String(error)];
    }
  });
}

function updateMachineImages({ spec }: ShootDraft, profile: CloudProfile, now: number): void {
  const images = (spec.provider?.workers ?? []).flatMap(({ machine }) => machine?.image ?? []);
  // All are worked out before any is set, so that one unknown image cancels them all.
  const updates = images.map((image) => {
    const offers = profile.spec.machineImages?.find(({ name }) => name === image.name)?.versions ?? [];
    const latest = newest(offers);
    if (!latest) throw new Error(`the CloudProfile ${profile.metadata.name} has no machine image "${image.name}"`);
    const listed = offers.find(({ version }) => version === image.version);
    const isDue = spec.maintenance?.autoUpdate?.machineImageVersion || !listed || hasExpired(listed, now);
    return { image, version: isDue ? latest : image.version };
  });
  for (const { image, version } of updates) image.version = version;
}

function updateKubernetes({ spec }: ShootDraft, profile: CloudProfile, now: number): void {
  const offers = profile.spec.kubernetes?.versions ?? [];
  const listed = offers.find(({ version }) => version === spec.kubernetes.version);
  if (!spec.maintenance?.autoUpdate?.kubernetesVersion && !(listed && hasExpired(listed, now))) return;
  const current = parse(spec.kubernetes.version);
  const patches = offers.filter(({ version }) => {
    const offered = parse(version);
    return offered.major === current.major && offered.minor === current.minor && offered.compare(current) > 0;
  });
  spec.kubernetes.version = newest(patches) ?? spec.kubernetes.version;
}

function newest(offers: readonly Offer[]): string | undefined {
  return offers.toSorted((a, b) => parse(b.version).compare(parse(a.version)))[0]?.version;
}

function hasExpired({ expirationDate }: Offer, now: number): boolean {
  return expirationDate !== undefined && Date.parse(expirationDate) <= now;
}

// Images have versions such as 18.04, which strict semver refuses.
function parse(version: string): SemVer {
  const parsed = semver.coerce(version, { loose: true, includePrerelease: true });
  if (!parsed) throw new Error(`"${version}" is not a version`);
  return parsed;
}
