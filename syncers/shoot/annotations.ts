// Gardener's own.
export const operation = 'shoot.garden.sapcloud.io/operation';
export const tasks = 'shoot.garden.sapcloud.io/tasks';
export const expiration = 'shoot.garden.sapcloud.io/expirationTimestamp';
export const deletionConfirmed = 'confirmation.garden.sapcloud.io/deletion';

// What this operator has to remember across a restart.
export const maintainedAt = 'shoot.kube-syncer.dev/maintained-at';
export const hibernationSchedules = 'shoot.kube-syncer.dev/hibernation-schedules';
export const hibernationDoneUntil = 'shoot.kube-syncer.dev/hibernation-done-until';
