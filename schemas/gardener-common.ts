export const apiVersion = 'core.gardener.cloud/v1beta1';

/** An object that keeps the fields that its schema does not name. Only those that the operator uses are named. */
export const open: { type: 'object'; 'x-kubernetes-preserve-unknown-fields': true } = {
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
};

export const text: { type: 'string' } = { type: 'string' };
