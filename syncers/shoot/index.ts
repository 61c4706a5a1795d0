import { defineOperator } from 'kube-syncer';
import { CloudProfile } from '../../schemas/gardener-cloud-profile.js';
import { Quota, SecretBinding } from '../../schemas/gardener-quota.js';
import { Shoot, ShootState } from '../../schemas/gardener-shoot.js';
import { auditPolicy } from './audit-policy.js';
import { hibernation } from './hibernation.js';
import { maintenance } from './maintenance.js';
import { quota } from './quota.js';

export default defineOperator({
  name: 'shoot-operator',
  controllers: [maintenance, quota, hibernation, auditPolicy],
  crds: [Shoot, ShootState, CloudProfile, SecretBinding, Quota],
});
