import { defineController, defineOperator } from 'kube-syncer';
import { Shop } from './shop-operator.js';

// Version 2 of the shops' operator. It takes away the field by which version 1 knows that a shop has data.
export default defineOperator({
  name: 'shops',
  version: '2',
  rollout: { maxInFlight: 1 },
  controllers: [defineController(Shop, { migrate: ({ spec }) => void delete spec?.stored, syncers: {} })],
});
